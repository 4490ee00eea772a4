"""The read side. Each question is one module, with its answer's type, its query and its layout."""
