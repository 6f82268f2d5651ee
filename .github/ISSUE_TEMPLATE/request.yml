name: Request
description: An operator, a board or a feature, or a model that should be faster or smaller
body:
  - type: textarea
    id: goal
    attributes:
      label: What do you want to do, and what stops you?
    validations:
      required: true
  - type: textarea
    id: details
    attributes:
      label: The model or the board
      description: >-
        For an operator, paste the output of `utcodegen inspect MODEL`. For speed or size, paste
        that of `utcodegen profile MODEL` with your options. For a board, name it and its chip.
      render: text
