"""COCO's 80 object classes, under the sparse ids that VisPro, DETR and torchvision share."""

# Slot 0 is the background; "-" marks an id that COCO left unused.
_NAMES_BY_ID = """-, person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
fire hydrant, -, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra,
giraffe, -, backpack, umbrella, -, -, handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite,
baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle, -, wine glass, cup, fork, knife,
spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch,
potted plant, bed, -, dining table, -, -, toilet, -, tv, laptop, mouse, remote, keyboard, cell phone,
microwave, oven, toaster, sink, refrigerator, -, book, clock, vase, scissors, teddy bear, hair drier,
toothbrush"""

CLASS_SLOTS = 91
CLASS_NAMES = {
    class_id: name.strip() for class_id, name in enumerate(_NAMES_BY_ID.split(",")) if name.strip() != "-"
}
CLASS_IDS = {name: class_id for class_id, name in CLASS_NAMES.items()}

# Other nouns by which captions and dialogs name a class. A model wrote this list.
_OTHER_NOUNS = {
    "person": "people man men woman women boy girl guy lady ladies child children kid baby toddler adult "
    "teenager player skier surfer skateboarder skater snowboarder rider batter catcher pitcher umpire chef "
    "worker officer gentleman male female couple crowd family spectator human anyone anybody someone "
    "teen driver athlete cook bride groom pedestrian individual hitter passenger student soldier tourist",
    "bicycle": "bike",
    "car": "taxi vehicle van suv",
    "motorcycle": "bike motorbike scooter moped",
    "airplane": "plane jet aircraft airliner",
    "bus": "buses",
    "train": "locomotive tram",
    "boat": "ship sailboat canoe",
    "traffic light": "stoplight",
    "bird": "duck seagull pigeon parrot goose geese chick pelican swan",
    "cat": "kitten kitty",
    "dog": "puppy",
    "horse": "pony",
    "sheep": "lamb ram",
    "cow": "cattle bull calf ox oxen",
    "handbag": "purse",
    "suitcase": "luggage",
    "skis": "ski",
    "tennis racket": "racquet",
    "cup": "mug",
    "knife": "knives",
    "sandwich": "burger sub",
    "hot dog": "hotdog",
    "donut": "doughnut",
    "cake": "cupcake",
    "couch": "sofa",
    "dining table": "desk",
    "tv": "television monitor",
    "laptop": "computer",
    "remote": "controller",
    "cell phone": "cellphone smartphone",
    "oven": "stove",
    "refrigerator": "fridge",
    "teddy bear": "teddy",
}


def _classes_by_noun() -> dict[str, set[int]]:
    classes: dict[str, set[int]] = {}
    for class_id, name in CLASS_NAMES.items():
        for noun in (name.split()[-1], *_OTHER_NOUNS.get(name, "").split()):
            for form in (noun, f"{noun}s", f"{noun}es"):
                classes.setdefault(form, set()).add(class_id)
    return classes


# The classes that a lower-case noun may name, in the singular or plural: "bike" has two.
CLASSES_BY_NOUN = _classes_by_noun()
