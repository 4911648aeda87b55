lookgen:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: lookgen
  timeout: 1h
  variables:
    GIT_STRATEGY: none  # lookgen makes its own clone
  before_script:
    - pip install "lookgen[databricks] @ $LOOKGEN_SOURCE"
  script:
    - cd "$(mktemp -d)"
    - >
      lookgen sync --forge gitlab --repo "$CI_PROJECT_URL" --api-url "$CI_API_V4_URL"
      --auto-merge --deploy-url "$DEPLOY_URL"
