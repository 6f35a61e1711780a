package main

func Example() {
	main()
	// Output:
	// moving /search: context deadline exceeded
	// served by blue
	// served by green
}
