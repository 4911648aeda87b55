# Looker gets the mart layer and the snapshots. Usually this file lives in the Looker project.
resources: [models, snapshots]
tags: [looker]
