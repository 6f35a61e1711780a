package search_test

import (
	"fmt"

	"github.com/braid/braid/crawler/search"
)

func ExampleParse() {
	fmt.Println(search.Parse(`Café java.util conc* -"hash table`))
	// Output: "cafe" "java util" "conc"* -"hash table"
}

func ExamplePieces() {
	hit := search.Parse("creme brul*").Hit("https://example.org/", "Desserts", "Try the Crème Brûlée.", 1)
	for piece, highlighted := range search.Pieces(hit.Snippet, hit.Highlights) {
		if highlighted {
			piece = "[" + piece + "]"
		}
		fmt.Print(piece)
	}
	// Output: Try the [Crème] [Brûlée].
}
