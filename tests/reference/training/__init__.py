"""The parts of train.py. Python frees by reference count, so a new local can change a trace."""
