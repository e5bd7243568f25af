"""What a job is given beside the source: releases, keys, controls and decisions."""
