"""The package's version. package.xml and CITATION.cff repeat it, and a test compares them."""

__version__ = "0.2.0"
