"""Filling a report's template, and putting it in the frame and styles that all reports have.

A feature keeps its templates in a folder named `templates`, with its own `style.css`.
"""

import hashlib
from base64 import b64encode
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from surfcast.contract import RELEASE
from surfcast.text import printable


def _figure(value: float | None, decimals: int = 3, sign: str = "") -> str:
    """A number as a report prints it. A `sign` of "+" marks positive numbers too."""
    if value is None:
        return "–"
    style = f"{sign}z,.{decimals}f" if abs(value) < 1e12 else f"{sign}.1e"
    return format(value, style).replace("-", "\N{MINUS SIGN}")


def _as_plain_text(value: object) -> object:
    """Spell out the control characters in any text. A macro's HTML is Markup, and is left alone."""
    return printable(value) if type(value) is str else value


def _policy_source(inline_text: str) -> str:
    """What a Content-Security-Policy must say to allow this one style or script."""
    digest = hashlib.sha256(inline_text.encode()).digest()
    return Markup("'sha256-{}'").format(b64encode(digest).decode())


def _text_of(package: str, name: str) -> Markup:
    return Markup((resources.files(package) / "templates" / name).read_text(encoding="utf-8"))


class Templates:
    """The templates of one package. Each is compiled when it is first used."""

    def __init__(self, package: str, **filters: Any) -> None:
        self._package = package
        folders = [jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)]
        self._jinja = jinja2.Environment(
            loader=jinja2.ChoiceLoader(folders),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=_as_plain_text,
        )
        self._jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": True}
        self._jinja.filters |= {"figure": _figure, "policy_source": _policy_source, **filters}

    def render(self, template: str, title: str, script: str | None = None, **values: Any) -> str:
        """A whole page, whose body is the template. `script` names a file beside the template."""
        body = self._jinja.get_template(template).render(values, release=RELEASE)
        return self._jinja.get_template("frame.html").render(
            title=title,
            style=_text_of(__package__, "base.css") + _text_of(self._package, "style.css"),
            body=Markup(body),
            script=script and _text_of(self._package, script),
        )
