"""Signal processing: fault frequencies, envelope spectra and hand-made features."""
