"""The values that options take, which the library also goes by."""

STARTER, FEATURES = "starter", "features"
CLASSIFIER_METHODS = (FEATURES, "network", "vgg16", "vgg19", "inception")
NO_LAYER, EVERY_LAYER = "none", "all"
LAYERS = (
    "Glomeruli", "Cortex", "IFTA", "Glomerular components", "Tubules", "Arteries",
    "Arterial components",
)  # fmt: skip
CLASS_MAP_FILE = "nephroloop-classes.txt"
REVIEW_MEANS = (
    "The layers that you have checked on the whole slide: nothing is missing, and every outline "
    "and class is right, including segmental sclerosis and arteriosclerosis."
)
UNSET, ONE_LEVEL, AUTO = "unset", "one", "auto"
STAINS = ("PAS", "H&E", "silver", "trichrome", "other")
SPECIMENS = (UNSET, "native", "IgAN", "transplant", "donor")
PIXEL_SIZES_UM = 0.02, 20
DEVICES = ("auto", "cpu", "cuda", "cpu-float")
ARCHITECTURES = (
    "unet-lite", "unet-fine", "unet", "unetplusplus", "deeplabv3", "deeplabv3plus", "fpn",
    "linknet", "manet", "pan", "pspnet", "segformer", "upernet",
)  # fmt: skip


class Scope:
    FOLDER, SLIDE = BOTH = "the whole folder", "this slide"
