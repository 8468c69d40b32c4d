// Package calibration tests the audit engine from outside, on contracts whose faults are known.
// Expected values come from the method and from arithmetic, never from an earlier run.
// docs/calibration.md lists what is planted.
package calibration
