package crawler

// A Setting names a field of [Config], as the command's flag for it does.
type Setting string

// Remembered returns the settings that a store keeps from run to run.
func Remembered() []Setting {
	return []Setting{
		"whole-site", "allow-host", "include", "exclude", "check", "check-external", "accept",
		"base-url", "exact-files", "content", "max-pages", "max-depth", "trap-budget",
	}
}
