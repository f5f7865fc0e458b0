"""Pictures of the simulated belt."""

from gangue_sim.rendering.look import Look
from gangue_sim.rendering.renderer import Renderer, TrueBox

__all__ = ["Look", "Renderer", "TrueBox"]
