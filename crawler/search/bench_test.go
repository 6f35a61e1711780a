package search

import (
	"strings"
	"testing"
)

// eachScript runs a benchmark on about 32 KB of text in each of several scripts.
// The text's last word occurs nowhere else.
func eachScript(b *testing.B, op func(text, lastWord string)) {
	for _, s := range []struct{ script, sentence, lastWord string }{
		{"english", "The channel carries each value from one process to the next. ", "needle"},
		{"french", "Le canal transmet la valeur déjà prête à l'étape suivante. ", "épingle"},
		{"russian", "Канал передаёт каждое значение следующему процессу. ", "иголка"},
		{"japanese", "チャネルは値を次のプロセスへ順番に渡します。", "針"},
	} {
		text := strings.Repeat(s.sentence, 32<<10/len(s.sentence)) + s.lastWord
		b.Run(s.script+"/braid", func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				op(text, s.lastWord)
			}
		})
	}
}

// BenchmarkAnalyze folds a page of 32 KB into words, as a crawl does before indexing it.
func BenchmarkAnalyze(b *testing.B) {
	eachScript(b, func(text, _ string) { Analyze("", text) })
}

// BenchmarkSnippet cuts the snippet for a word at the very end of a page of 32 KB.
func BenchmarkSnippet(b *testing.B) {
	eachScript(b, func(text, lastWord string) { Parse(lastWord).Hit("", "", text, 0) })
}
