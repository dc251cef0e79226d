"""Sphinx's settings for `make docs`. The source folder is the repository, since the manual links to its other pages."""

import os

from wearline import diagnosis, estimators, features, readers

os.environ["DO_NOT_TRACK"] = "1"

# Sphinx finds only the names that a package already has, and these load theirs on first use.
for package in (diagnosis, estimators, features, readers):
    for name in package.__all__:
        setattr(package, name, getattr(package, name))

project = html_title = "wearline"
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "examples/README.md", "examples/*/README.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    "exclude-members": "set_fit_request, set_score_request, set_transform_request, set_predict_request",
}
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_param = napoleon_use_rtype = False  # Or words in a shape, such as rows, would become links.
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # Or the names of fitted attributes would lose their last underscore.
suppress_warnings = ["misc.highlighting_failure"]
html_theme = "furo"
html_show_copyright = html_copy_source = False
