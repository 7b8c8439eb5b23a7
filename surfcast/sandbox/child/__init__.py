"""The code that runs in templates and their children.

It is loaded under another name, where the rest of SurfCast cannot be imported.
"""
