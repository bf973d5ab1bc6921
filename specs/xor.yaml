# No one line separates these two classes.
inputs: [x1, x2]

classes:
  S1: [[4, 0], [0, 4]]
  S2: [[0, 0], [4, 4]]

method: voronoi
expect:
  - [[3, 1], S1]
