from importlib import metadata

project = "eigenridge"
release = metadata.version(project)
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = project
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator,RuntimeError"}
numpydoc_show_class_members = False
# scikit-learn writes these methods, and their text refers to its own manual.
GENERATED = ("get_metadata_routing", "set_output")


def skip_generated(app, what, name, member, skip, options):
    return skip or name in GENERATED or name.endswith("_request") or None


def setup(app):
    app.connect("autodoc-skip-member", skip_generated)
