"""Questions to the store, answered as JSON. The commands, the pages and the Python API all ask these."""
