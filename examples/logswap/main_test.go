package main

func Example() {
	main()
	// Output:
	// batch 0, request 0
	// batch 0, request 1
	// batch 1, request 0
	// batch 1, request 1
	// batch 2, request 0
	// batch 2, request 1
}
