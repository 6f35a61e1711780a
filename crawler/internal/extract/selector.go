package extract

import (
	"bytes"
	"fmt"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxSelectedPage bounds the tree that a selector needs: up to 50 times the page.
const maxSelectedPage = 8 << 20

// selectedRole is the ARIA role that selected elements are given, so that they
// are content even if they are marked as navigation or a footer.
const selectedRole = "region"

// A Selector picks the elements that hold a page's content.
type Selector struct{ group cascadia.SelectorGroup }

// ParseSelector reads a CSS selector, or several with commas between them.
func ParseSelector(css string) (*Selector, error) {
	group, err := cascadia.ParseGroup(css)
	if err != nil {
		return nil, fmt.Errorf("%q is not a CSS selector: %w", css, err)
	}
	return &Selector{group}, nil
}

// narrow returns page without the text outside the selected elements. All other
// markup stays, since it may hide them or give them an anchor. It returns nil
// if nothing is selected, or the page is too large or too deep to make a tree of.
func (s *Selector) narrow(page []byte) []byte {
	if len(page) > maxSelectedPage {
		return nil
	}
	root, err := html.ParseWithOptions(bytes.NewReader(page), html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil
	}
	selected := map[*html.Node]bool{}
	for _, node := range cascadia.QueryAll(root, s.group) {
		selected[node] = true
	}
	if len(selected) == 0 {
		return nil
	}
	keepOnly(root, selected)
	var narrowed bytes.Buffer
	narrowed.Grow(len(page))
	if html.Render(&narrowed, root) != nil {
		return nil
	}
	return narrowed.Bytes()
}

func keepOnly(node *html.Node, selected map[*html.Node]bool) {
	switch {
	case selected[node]:
		node.Attr = append(node.Attr, html.Attribute{Key: "role", Val: selectedRole})
		for i, a := range node.Attr {
			if a.Key == "role" && a.Val != "main" {
				node.Attr[i].Val = selectedRole
			}
		}
		node.Parent.InsertBefore(&html.Node{Type: html.TextNode, Data: " "}, node)
	case node.Type == html.TextNode:
		node.Data = " "
	case node.DataAtom == atom.Img:
		node.Attr = nil // its alt would be the text of a link
	default:
		for child := range node.ChildNodes() {
			keepOnly(child, selected)
		}
	}
}
