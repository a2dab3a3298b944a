import { sendJson } from './http.js';

const PRODUCTS = ['kettle', 'teapot', 'strainer', 'mug'].map((name, index) => ({
  id: index + 1,
  name,
}));

/** The few REST routes that the HTTP clients and the payment SDKs call. It keeps no state. */
export function rest({ method, url }, response) {
  switch (`${method} ${url}`) {
    case 'GET /products':
      // Writing the head first makes the body chunked.
      response.writeHead(200, { 'content-type': 'application/json' });
      return response.end(JSON.stringify({ products: PRODUCTS }));
    case 'POST /orders':
      return sendJson(response, { id: 'order_1', status: 'placed' }, 201);
    case 'POST /v1/charges':
      return sendJson(response, { id: 'ch_1', object: 'charge', status: 'succeeded' });
    case 'GET /v2/currencies':
      return sendJson(response, { data: [{ id: 'EUR' }, { id: 'USD' }] });
    default:
      return sendJson(response, { error: { message: 'no such route' } }, 404);
  }
}
