"""Tables and bytes -> ids. These modules import Numba, so they are loaded only once that pays."""
