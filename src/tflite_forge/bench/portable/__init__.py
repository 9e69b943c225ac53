"""The part that a kit carries to another machine. It needs only Python 3.7 and NumPy."""
