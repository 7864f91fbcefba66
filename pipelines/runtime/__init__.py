"""Running work on Beam, Ray and DVC, and storing it. Nothing here knows what a dialog is."""
