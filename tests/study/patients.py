"""Synthetic patients of three diagnoses, which differ in the walls of their capillaries."""

from dataclasses import replace

from nephroloop.annotations.layer import Provenance
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import Look

ORIGIN = Provenance("id", "a model", ("cortex", "medulla"))
WALLS_UM = {"thin basement membrane": 0.3, "minimal change": 1.2, "membranous": 2.6}


def draw_patient(path, seed, diagnosis, length_um=2400):
    look = Look(capillary_wall_um=WALLS_UM[diagnosis], tubule_um=160)
    biopsy = draw_biopsy(seed, cores=1, length_um=length_um, scar_share=0, um_per_px=1, look=look)
    layer = biopsy.layer("Glomeruli")
    return replace(biopsy, layers=[replace(layer, shapes=layer.of("glomerulus"))]).save(path)
