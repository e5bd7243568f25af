"""The trial: a release of training people only, judged on the others."""
