name: Bug
description: A wrong result, a crash, or a build or board that does not work
body:
  - type: textarea
    id: expected
    attributes:
      label: What went wrong?
      description: Say what you expected. For a wrong result, say what you compared it with.
    validations:
      required: true
  - type: textarea
    id: command
    attributes:
      label: The command and its output
      description: >-
        Add `--debug` for a traceback. For a wrong result, also give the output of
        `utcodegen verify` with the same model and options.
      render: text
    validations:
      required: true
  - type: textarea
    id: model
    attributes:
      label: The model and the board
      description: >-
        Attach the model in a zip file if you may share it, or else paste the output of
        `utcodegen inspect MODEL`.
  - type: textarea
    id: tools
    attributes:
      label: The output of `utcodegen --version` and `utcodegen doctor`
      render: text
    validations:
      required: true
