"""Users' files, downloads and versioned artifacts."""
