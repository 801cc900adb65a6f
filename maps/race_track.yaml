# Drawn by scripts/draw_maps.py.
image: race_track.png
mode: trinary
resolution: 0.05
origin: [-13.00, -2.00, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
