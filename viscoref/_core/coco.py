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
