"""The simulated cell, which knows the truth: lumps, camera, encoder and arms."""
