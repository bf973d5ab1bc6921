"""The colour and the marker of each class, by its position."""

# Okabe and Ito's colours, and a wine red, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#E5D634", "#882255")
# In matplotlib's letters: circle, square, triangle up, diamond, triangle down, plus, star.
# They are one fewer than the colours, so that 56 classes each have their own pair.
MARKERS = "os^DvP*"
