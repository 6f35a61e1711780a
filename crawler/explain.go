package crawler

import (
	"context"
	"strings"

	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/store"
)

// StoredConfig returns the seeds and settings that a crawl's store remembers.
func StoredConfig(ctx context.Context, st store.Reader) (Config, error) {
	setup, err := st.Setup(ctx)
	if err != nil {
		return Config{}, err
	}
	stored, err := decodeSettings(setup.Settings)
	if err != nil {
		return Config{}, err
	}
	config, _, err := stored.fill(Config{})
	for _, seed := range setup.Seeds {
		if seed.From == "" {
			config.Seeds = append(config.Seeds, seed.URL)
		}
	}
	return config, err
}

// PublishedFolder returns the absolute path of the folder that a stored crawl read
// for its base URL, and that URL. Both are empty if it has none.
func PublishedFolder(ctx context.Context, st store.Reader) (dir, baseURL string, err error) {
	setup, err := st.Setup(ctx)
	if err != nil {
		return "", "", err
	}
	s, err := decodeSettings(setup.Settings)
	return s.Layout.Mount.Dir, s.Layout.Mount.URL, err
}

// WhyExcluded names the rule by which a stored crawl leaves out the page at url,
// or returns "" if it takes the page in. url must be spelt as in the records.
func WhyExcluded(ctx context.Context, st store.Reader, url string) (rule string, err error) {
	setup, err := st.Setup(ctx)
	if err != nil {
		return "", err
	}
	stored, err := decodeSettings(setup.Settings)
	if err != nil {
		return "", err
	}
	config, _, err := stored.fill(Config{})
	if err != nil {
		return "", err
	}
	s, err := storedScope(ctx, st, config, setup.Seeds, stored.Directories)
	if err != nil {
		return "", err
	}
	return s.Explain(url), nil
}

// storedScope returns the scope of a crawl, with what its records say of its seeds.
func storedScope(ctx context.Context, st store.Reader, config Config, seeds []store.Seed, directories []string) (*scope.Scope, error) {
	rules, err := config.rules()
	if err != nil {
		return nil, err
	}
	s := scope.New(rules)
	for _, seed := range seeds {
		s.Add(seed)
	}
	return s, disambiguateAll(ctx, st, s, directories)
}

// SettingFor returns the setting that must be raised for a URL that was skipped
// with the given cause, or "" if none would help.
func SettingFor(cause string) Setting {
	switch {
	case strings.HasPrefix(cause, reason.PastPageLimit):
		return "max-pages"
	case strings.HasPrefix(cause, reason.PastDepthLimit):
		return "max-depth"
	case strings.HasPrefix(cause, reason.Trap):
		return "trap-budget"
	}
	return ""
}
