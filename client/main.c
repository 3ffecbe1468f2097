/* Wires the program together. */
int main(void)
{
	return 125;
}
