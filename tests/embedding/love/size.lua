-- Small enough for 10,000 frames on a software renderer.
return { WIDTH = 96, HEIGHT = 54, PIXELS = 2, CAPACITY = 6000 }
