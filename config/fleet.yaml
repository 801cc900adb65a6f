# An example of several vehicles, of different models, in one node.
/**:
  ros__parameters:
    vehicles: [racer, rover, drifter]
    racer:
      preset: f1tenth
    rover:
      preset: jackal
      initial.y: -5.0
    drifter:
      preset: noisy_f1tenth
      initial.y: 5.0
