# The hook runs the same script as CI, so the tools' versions are pinned only in pyproject.toml.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, clang-format and mypy (.ci/lint --fix repairs the style)
        entry: .ci/lint
        language: script
        types_or: [python, c, c++, toml]
        pass_filenames: false
