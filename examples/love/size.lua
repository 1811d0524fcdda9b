return {
  WIDTH = 480, -- cells of air
  HEIGHT = 270,
  PIXELS = 2, -- to a cell
  CAPACITY = 150000, -- the most particles of smoke
}
