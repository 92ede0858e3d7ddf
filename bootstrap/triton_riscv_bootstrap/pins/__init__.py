"""Moving the manifest's pins, and keeping the lock in step.

releases      which versions the registries and repositories offer
moves         the edits of the manifest that a new version takes, its companions included
patch_trial   whether the patches still apply
locking       the lock for a manifest
"""
