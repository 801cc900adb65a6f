# Drawn by scripts/draw_maps.py.
image: office.png
mode: trinary
resolution: 0.05
origin: [-4.50, -4.00, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
