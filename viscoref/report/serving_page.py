"""The page that `viscoref serve` has at `/`."""


def serving_page() -> str:
    return '<!doctype html><html lang="en"><title>viscoref</title><p>Post a dialog to /resolve.</html>'
