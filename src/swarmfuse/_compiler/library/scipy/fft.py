"""The cosine and sine transforms of `scipy.fft`. Its Fourier transforms are with NumPy's, in `numpy/fft.py`."""

from .linear_maps import handle_as_linear

for _name in ("dct", "idct", "dst", "idst"):
    handle_as_linear(f"scipy.fft.{_name}")
