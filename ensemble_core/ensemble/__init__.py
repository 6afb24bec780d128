"""The public face: fit, save and open an ensemble."""
