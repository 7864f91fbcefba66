"""Pretrained text encoders behind one interface, so that no model depends on an encoder's family."""
