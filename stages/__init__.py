"""Private. One module for each DVC stage: read settings, call, publish outputs."""
