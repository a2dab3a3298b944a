import axios from 'axios';
import rax from 'retry-axios';

rax.attach();

try {
  const { data } = await axios.get(`${process.env.FAULTLINE_PROXY_URL}/products`, {
    timeout: 1500,
    raxConfig: { retry: 1, noResponseRetries: 1 },
  });
  console.log(data.products.map(({ name }) => name).join(', '));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
