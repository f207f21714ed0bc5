"""Why a model fails: the audit of a split, sweeps over settings, and reports."""
