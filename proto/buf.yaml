version: v2
lint:
  use:
    - STANDARD
  except:
    # A streaming call takes the request and gives the response of its unary twin, and Recall and
    # Complete share QueryResponse, so that a client has one writer and one reader for all of them.
    - RPC_REQUEST_RESPONSE_UNIQUE
    # A message that calls share cannot be named after each.
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
