# Copy this file, edit it, and launch with params_file:=YOUR_COPY. The values are the defaults.
# docs/nodes.md and docs/settings.md describe every parameter.
# Settings under /** reach all nodes, so that the tracker and the redetector agree.
/**:
  ros__parameters:
    detector: blazepose  # or fmp, or movenet with movenet_path
    model_dir: ""  # A directory of networks that replace the packaged ones.
    body: upper  # or full
    max_people: 1
    start: automatic  # or manual
    compressed: false
    outline: false
