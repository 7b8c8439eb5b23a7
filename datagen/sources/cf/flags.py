"""The quality flags of a variable, by the meanings that the file gives them."""

import re
from collections.abc import Collection

import numpy as np
import xarray as xr

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.cf import decode
from surfcast.datagen.sources.cf.decode import attribute
from surfcast.datagen.sources.cf.names import says
from surfcast.datagen.tables.vocabulary import meanings

# Where a value has several flags, the highest verdict holds.
UNFLAGGED, GOOD, DOUBTED, BAD = range(4)
WORDS = {GOOD: "good", DOUBTED: "doubtful", BAD: "bad"}

_FLAG_SUFFIX = "(qc|qcagg|qcflag|flag|qualitycontrol|qualityflag)"


def _codes(variable: xr.Variable, name: str) -> list[int]:
    """Some files write the list as text, such as "1b, 2b, 4b"."""
    listing = " ".join(map(str, np.ravel(variable.attrs.get(name, ())).tolist()))
    return [int(float(code)) for code in re.findall(r"-?\d+(?:\.\d*)?", listing)]


def _verdict(meaning: str) -> int:
    if says("bad_flag", meaning):
        return BAD
    return GOOD if says("good_flag", meaning) else DOUBTED


def _verdicts(name: str, variable: xr.Variable) -> xr.Variable | None:
    """None for a variable that does not judge quality, such as a count or a list of causes."""
    words = attribute(variable, "flag_meanings").replace(",", " ").split()
    values, masks = _codes(variable, "flag_values"), _codes(variable, "flag_masks")
    if words and (values or masks):
        verdicts = list(map(_verdict, words))
        if BAD not in verdicts:
            return None
    elif says("flag", name) or _is_flag_for_every_value(name):
        # With no meanings of its own it has those of QARTOD and OceanSITES, as in a table.
        usual = meanings()["qc"]
        codes = dict.fromkeys(usual.good.split(), GOOD) | dict.fromkeys(usual.bad.split(), BAD)
        cells = np.char.lower(decode.texts(variable).values)
        judged = np.where(cells == "", UNFLAGGED, DOUBTED)
        for code, verdict in codes.items():
            judged = np.where(cells == code, verdict, judged)
        return xr.Variable(variable.dims, judged)
    else:
        return None
    flags = np.nan_to_num(decode.numbers(variable).values, nan=-1).astype(np.int64)
    judged = np.full(flags.shape, UNFLAGGED)
    for position, verdict in enumerate(verdicts[: len(values or masks)]):
        shown = flags & masks[position] if masks else flags
        is_set = (flags >= 0) & (shown == values[position] if values else shown != 0)
        judged = np.where(is_set, np.maximum(judged, verdict), judged)
    return xr.Variable(variable.dims, judged)


def _is_flag_for_every_value(name: str) -> bool:
    meaning = meanings().get(folded(name))
    return meaning is not None and meaning.role == "flag"


def flags_of(dataset: xr.Dataset, name: str, time: str) -> dict[str, xr.Variable]:
    """The verdicts on a variable's values, by flag: its own, its time's and the whole row's."""
    variable = dataset.variables[name]
    linked: Collection[str] = [
        flag
        for flagged in (variable, dataset.variables[time])
        for flag in attribute(flagged, "ancillary_variables").replace(",", " ").split()
    ]
    own_flag = re.compile(f"({folded(name)}|{folded(time)}){_FLAG_SUFFIX}")
    found = {}
    for other, flag in dataset.variables.items():
        other = str(other)
        is_own = other in linked or own_flag.fullmatch(folded(other))
        applies = is_own or _is_flag_for_every_value(other)
        verdicts = (
            _verdicts(other, flag) if applies and set(flag.dims) <= set(variable.dims) else None
        )
        if verdicts is not None:
            found[other] = verdicts
    return found
