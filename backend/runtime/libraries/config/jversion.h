/* Its table of messages has two for these, which only its own programs print. */
#define JCOPYRIGHT ""
#define JCOPYRIGHT_SHORT ""
#define JVERSION ""
